# One daemon on each node that has the label below. It needs the image of ../Containerfile, and a secret:
#   kubectl create secret generic ttmem --from-file=token --from-file=tls.crt --from-file=tls.key
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ttmem
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ttmem}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ttmem}
    spec:
      nodeSelector: {ttmem: enabled}
      hostPID: true # To name the holders, and to find the ledgers in their containers.
      hostNetwork: true # To have the node's name and address.
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      containers:
        - name: ttmem
          image: ttmem
          imagePullPolicy: IfNotPresent
          args:
            - daemon
            - --listen=0.0.0.0:8443
            - --legacy-socket=none
            - --token-file=/etc/ttmem/secret/token
            - --tls-certificate=/etc/ttmem/secret/tls.crt
            - --tls-key=/etc/ttmem/secret/tls.key
          ports:
            - {name: https, containerPort: 8443}
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: # As in ../ttmem.service.
              drop: [ALL]
              add: [DAC_READ_SEARCH, DAC_OVERRIDE, FOWNER, SETUID, SETGID, SYS_PTRACE, CHOWN]
          volumeMounts:
            - {name: secret, mountPath: /etc/ttmem/secret, readOnly: true}
            - {name: ledgers, mountPath: /dev/shm}
            - {name: socket, mountPath: /run/ttmem}
            - {name: history, mountPath: /var/lib/ttmem}
            - {name: pods, mountPath: /var/log/pods, readOnly: true}
      volumes:
        - {name: secret, secret: {secretName: ttmem, defaultMode: 256}}
        - {name: ledgers, hostPath: {path: /dev/shm}}
        - {name: socket, hostPath: {path: /run/ttmem, type: DirectoryOrCreate}}
        - {name: history, hostPath: {path: /var/lib/ttmem, type: DirectoryOrCreate}}
        - {name: pods, hostPath: {path: /var/log/pods}}
