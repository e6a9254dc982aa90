# Two machines with four GPUs each. Run the same command on both, adding
#   --machine_rank 0 (or 1) --main_process_ip <the address of machine 0>
# Resuming and keeping the best checkpoint need an output folder that both machines see.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
num_machines: 2
num_processes: 8
machine_rank: 0
main_process_port: 29500
rdzv_backend: static
same_network: true
