# Fine-tune SpeechT5 for recognition. `--model.pretrained null` starts a small model instead.
#   ttsdata fit --config asr --data.data CORPUS
task: asr
model:
  pretrained: microsoft/speecht5_asr
  learning_rate: 3.0e-5
  warmup_steps: 500
data:
  lowercase: true # the released model writes lower case
  max_batch_seconds: 100
  largest_first: true
trainer:
  default_root_dir: runs/speecht5_asr
  devices: 1
  max_steps: 4000
  precision: bf16-mixed
  gradient_clip_val: 1.0
  val_check_interval: 500
  check_val_every_n_epoch: null
  log_every_n_steps: 25
  callbacks:
    - class_path: ttsdata.Throughput
    - class_path: lightning.pytorch.callbacks.ModelCheckpoint
      init_args:
        every_n_train_steps: 250
