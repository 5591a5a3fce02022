# A small SpeechT5 from random weights: about a minute on a CPU.
#   ttsdata fit --config tiny [--data.data CORPUS]
model:
  learning_rate: 2.0e-3
  warmup_steps: 20
data:
  data: ttsdata:sample # the synthetic clips that come with the package
  max_batch_seconds: 30
  val_size: 2
trainer:
  default_root_dir: runs/speecht5_tiny
  devices: 1
  max_steps: 200
  gradient_clip_val: 1.0
  val_check_interval: 50
  check_val_every_n_epoch: null
  log_every_n_steps: 1
  callbacks:
    - class_path: ttsdata.Throughput
