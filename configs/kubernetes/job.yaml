# One shard for each pod of an indexed Job. When it is complete, run: filter report s3://my-bucket/out
apiVersion: batch/v1
kind: Job
metadata:
  name: robotsieve
spec:
  completionMode: Indexed
  completions: 100
  parallelism: 20
  backoffLimitPerIndex: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: filter
          # Any image with the filter binary and CA certificates.
          image: my-filter-image
          command: [filter, run, --shard=auto, --cache-dir=/cache, --policy=cautious]
          args: ["--index=s3://my-bucket/robots-index", "--out=s3://my-bucket/out", "s3://my-bucket/corpus/"]
          env:
            # Kubernetes gives a pod its index, but not the count. Keep this equal to completions.
            - name: JOB_COMPLETIONS
              value: "100"
          resources:
            requests: {cpu: "8", memory: 8Gi}
            limits: {cpu: "8"}
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - name: cache
          emptyDir: {}
