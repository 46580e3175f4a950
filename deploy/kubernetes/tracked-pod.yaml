# Tracks a job whose image knows nothing of ttmem. It claims a board from the DRA driver of Tenstorrent's operator, on
# Kubernetes 1.34 or later. With a device plug-in, leave the claim out and name its resource under `limits`.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: tracked
spec:
  spec:
    devices:
      requests:
        - name: board
          exactly: {deviceClassName: tenstorrent.com, count: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: tracked
spec:
  restartPolicy: Never
  resourceClaims:
    - {name: board, resourceClaimTemplateName: tracked}
  initContainers:
    - name: tracker
      image: ttmem
      imagePullPolicy: IfNotPresent
      command: [cp, /usr/lib/libtt_alloc_tracker.so, /opt/ttmem/]
      volumeMounts:
        - {name: tracker, mountPath: /opt/ttmem}
  containers:
    - name: job
      image: your-model
      resources:
        claims: [{name: board}]
      env:
        - {name: LD_PRELOAD, value: /opt/ttmem/libtt_alloc_tracker.so}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
      volumeMounts:
        - {name: tracker, mountPath: /opt/ttmem, readOnly: true}
        - {name: ledgers, mountPath: /dev/shm}
  volumes:
    - {name: tracker, emptyDir: {}}
    - {name: ledgers, emptyDir: {medium: Memory}} # A container's own has only 64 MiB.
