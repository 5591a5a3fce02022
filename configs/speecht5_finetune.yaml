# Fine-tune the released SpeechT5 on your recordings. Needs the extras train and speechbrain.
#   ttsdata fit --config finetune --data.data CORPUS
# Add `--ckpt_path last` to carry on after an interruption.
model:
  pretrained: microsoft/speecht5_tts # or a folder
  vocoder: microsoft/speecht5_hifigan # griffin-lim needs no download, and null logs no audio
  learning_rate: 3.0e-5
  warmup_steps: 500
data:
  speaker_embeddings: # or a folder of .npy files, or null for a fixed vector a speaker
    class_path: ttsdata.XVectorEncoder
    init_args:
      per_speaker: true
  cleaning:
    trim: true # so that the voice learns to stop when the text does
  max_batch_seconds: 100 # lower it if the first steps run out of memory
  largest_first: true
trainer:
  default_root_dir: runs/speecht5_finetune
  devices: 1
  max_steps: 4000
  precision: bf16-mixed # 16-mixed on a GPU without bfloat16, such as a T4
  gradient_clip_val: 1.0
  val_check_interval: 500
  check_val_every_n_epoch: null
  log_every_n_steps: 25
  callbacks:
    - class_path: ttsdata.Throughput
    - class_path: lightning.pytorch.callbacks.LearningRateMonitor
    - class_path: lightning.pytorch.callbacks.ModelCheckpoint # the newest, to resume from
      init_args:
        every_n_train_steps: 250
    - class_path: lightning.pytorch.callbacks.ModelCheckpoint # the best
      init_args:
        monitor: val_loss
        filename: best-{step}
