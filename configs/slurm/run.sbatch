#!/bin/bash
# One shard for each task of the array. Submit it, and then the report:
#
#   job=$(sbatch --parsable run.sbatch)
#   sbatch --dependency=afterany:"$job" --wrap 'filter report /shared/out'
#
# If the report names missing shards, submit the whole array again: finished files are skipped.
#SBATCH --job-name=robotsieve
#SBATCH --array=0-99
#SBATCH --cpus-per-task=8
#SBATCH --mem=8G
#SBATCH --requeue

exec filter run --shard auto --workers "$SLURM_CPUS_PER_TASK" \
  --index /shared/robots-index --out /shared/out --policy cautious /shared/corpus/
