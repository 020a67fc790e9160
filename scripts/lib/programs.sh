# shellcheck shell=bash
# The programs that the checks on a device run, and those that the full checks add.

export DEVICE_PROGRAMS FULL_DEVICE_PROGRAMS
DEVICE_PROGRAMS=(llama-bench ggml-rpc-server test-backend-{ops,sched,tensor} test-llama-{archs,context} test-{sleep,thread-safety}
    test-wgpu-{transfers,repacked-weights,overflow,attention,formats,rare-ops,recurrent-edges,synthetic-models}
    test-wgpu-{large-tensors,subgroups,random-graphs,buffer-lifetimes,several-devices,faults,leaks,exit})
FULL_DEVICE_PROGRAMS=(llama-server test-backend-sampler test-opt)
