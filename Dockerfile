# The image of jobs/kuberay.yaml and jobs/slurm.sh: docker build -t quire .
# docs/clusters.md says which of its steps have been run.
FROM nvidia/cuda:13.0.1-devel-ubuntu24.04

# Triton needs Python's headers, and KubeRay's probes need wget.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates ffmpeg python3-dev python3-venv wget \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/quire \
    && echo 'PATH=/opt/quire/bin:$PATH' >/etc/profile.d/quire.sh
ENV PATH=/opt/quire/bin:$PATH

COPY . /usr/src/quire
RUN cd /usr/src/quire && pip install --no-cache-dir --constraint constraints/gpu.txt '.[gpu,server]' \
    && pip install --no-cache-dir --no-deps resemblyzer==0.1.4

# The cards that the image is for: A100, A10, L4 and L40S, H100 and H200. Add 10.0a for a B200, 12.0f for an RTX 50.
ARG CARDS="8.0 8.6 8.9 9.0a"
# Compilers at once. Each can take several GB.
ARG MAX_JOBS=4
RUN cd /usr/src/quire \
    && FLASHINFER_CUDA_ARCH_LIST="$CARDS" python -m scripts.build_kernels \
    && rm -rf ~/.cache/flashinfer

WORKDIR /work
CMD ["pipeline", "--help"]
