# Four GPUs in one machine. For another number, add --num_processes N.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
num_machines: 1
num_processes: 4
