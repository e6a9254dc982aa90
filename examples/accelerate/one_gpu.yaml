# accelerate launch --config_file examples/accelerate/one_gpu.yaml examples/train_manner.py conll-1shot
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
num_machines: 1
num_processes: 1
