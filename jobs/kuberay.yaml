# Checked against the schema of KubeRay 1.7, but never run on Kubernetes.
# IMAGE is built from the Dockerfile. The secret holds the AWS_* variables.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: quire
spec:
  entrypoint: python -m pipeline run s3://BUCKET/dataset.toml --max-workers 16
  shutdownAfterJobFinishes: true
  # Only the loss of the head ends a run. Another try resumes.
  backoffLimit: 3
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: { mode: token }
    enableInTreeAutoscaling: true
    autoscalerOptions: { version: v2, idleTimeoutSeconds: 60 }
    # The driver runs here, so keep it off spot machines.
    headGroupSpec:
      rayStartParams: { num-cpus: "0" }
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: head
              image: IMAGE
              envFrom: [{ secretRef: { name: quire-storage } }]
              resources:
                limits: { cpu: "4", memory: 8Gi }
    workerGroupSpecs:
      - groupName: gpus
        replicas: 0
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: worker
                image: IMAGE
                envFrom: [{ secretRef: { name: quire-storage } }]
                resources:
                  limits: { cpu: "4", memory: 16Gi, nvidia.com/gpu: "1" }
