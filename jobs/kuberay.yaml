# UNTRIED: written from KubeRay's RayJob format, and never run on Kubernetes.
# IMAGE needs Ray 2.61 and quire-tts[gpu]. The secret holds the AWS_* variables.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: quire
spec:
  entrypoint: python -m pipeline run s3://BUCKET/dataset.toml
  shutdownAfterJobFinishes: true
  # Another try resumes.
  backoffLimit: 3
  rayClusterSpec:
    rayVersion: "2.61.0"
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: head
              image: IMAGE
              envFrom: [{ secretRef: { name: quire-storage } }]
              resources:
                limits: { cpu: "4", memory: 8Gi }
    workerGroupSpecs:
      - groupName: gpus
        replicas: 4
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: IMAGE
                envFrom: [{ secretRef: { name: quire-storage } }]
                resources:
                  limits: { cpu: "4", memory: 16Gi, nvidia.com/gpu: "1" }
