#!/usr/bin/env bash
# UNTRIED: never run under Slurm. Usage: sbatch jobs/slurm.sh JOB.toml
#
# Each task speaks one shard on a private Ray, so no cluster has to be formed. The run folder must be on a shared
# disk that supports flock, or on S3. A requeued task resumes.
#
# To use the Dockerfile's image: apptainer build quire.sif docker-daemon://quire:latest, then set IMAGE=quire.sif.
# APPTAINER_BIND names the shared disk.
#SBATCH --job-name=quire
#SBATCH --array=0-7
#SBATCH --gpus=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --requeue
set -euo pipefail
exec ${IMAGE:+apptainer exec --nv "$IMAGE"} pipeline run "$1" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
