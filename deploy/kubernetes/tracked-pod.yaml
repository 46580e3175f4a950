# Tracks a job whose image knows nothing of ttmem. Add the chips as your device plugin names them.
apiVersion: v1
kind: Pod
metadata:
  name: tracked
spec:
  restartPolicy: Never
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
