#!/bin/bash
# One shard for each task of the array. Submit it, and then the report:
#
#   job=$(sbatch --parsable run.sbatch)
#   sbatch --dependency=afterany:"${job%%;*}" --wrap 'filter report /shared/out'
#
# ${job%%;*} drops the cluster's name, which --parsable may add after a semicolon.
# If the report names missing shards, such as 4/100 and 7/100, submit just those:
#
#   sbatch --array=4,7 run.sbatch
#
# The 100 in --shard auto/100 is the size of the whole array, also in such a rerun.
#SBATCH --job-name=robotsieve
#SBATCH --array=0-99
#SBATCH --cpus-per-task=8
#SBATCH --mem=8G
#SBATCH --requeue

exec filter run --shard auto/100 --workers "$SLURM_CPUS_PER_TASK" \
  --index /shared/robots-index --out /shared/out --policy cautious /shared/corpus/
