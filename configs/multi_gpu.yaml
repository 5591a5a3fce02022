# Give this after another config to train on every GPU. The batch budget is for each of them.
#   ttsdata fit --config finetune --config multi_gpu --data.data CORPUS
trainer:
  devices: auto
  strategy: ddp
  num_nodes: 1 # the nodes must share the cache folder, or each prepares its own
