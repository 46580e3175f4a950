#!/bin/sh
# Tracks every task that srun starts. In slurm.conf: TaskProlog=/etc/slurm/task-prolog.sh
# Slurm puts what this prints as "export NAME=VALUE" into the task's environment.
tracker=${TTMEM_TRACKER:-/usr/lib/libtt_alloc_tracker.so}
if [ -r "$tracker" ]; then
  printf 'export LD_PRELOAD=%s\n' "$tracker${LD_PRELOAD:+:$LD_PRELOAD}"
fi
