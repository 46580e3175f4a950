# One daemon on each node that has the label below, for Kubernetes 1.30 or later. It needs the image of ../Containerfile,
# a namespace that allows privileged pods, and a secret. Put your nodes' domain in place of example.com:
#   openssl rand -hex -out token 32
#   openssl req -x509 -newkey rsa:2048 -nodes -days 365 -keyout tls.key -out tls.crt -subj /CN=ttmem \
#       -addext 'subjectAltName=DNS:ttmem,DNS:*.example.com'
#   kubectl create secret generic ttmem --from-file=token --from-file=tls.crt --from-file=tls.key
# ../prometheus/kubernetes.yml scrapes the pods.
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
      annotations:
        # The daemon's settings, as in ../ttmem.toml. A change here restarts the pods, which a ConfigMap's would not.
        ttmem/config: |
          [history]
          max_size = "256M"

          #[[alert]]
          #when = "hazard"

          #[otlp]
          #endpoint = "https://collector.example.com:4318"
          #headers_file = "/etc/ttmem/secret/otlp-headers"
    spec:
      nodeSelector: {ttmem: enabled}
      tolerations:
        - {operator: Exists, effect: NoSchedule} # Nodes with accelerators are often tainted.
      hostPID: true # To name the holders, find the ledgers in their containers, and read jobs that have no tracker.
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
          env:
            - {name: TTMEM_CONFIG, value: /etc/ttmem/config/ttmem.toml}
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
            # A runtime's own profiles keep a container from looking into the processes outside it.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            capabilities: # As in ../ttmem.service. SYS_PTRACE is to read other processes' roots and memory.
              drop: [ALL]
              add: [DAC_READ_SEARCH, DAC_OVERRIDE, FOWNER, SETUID, SETGID, SYS_PTRACE, CHOWN]
          volumeMounts:
            - {name: secret, mountPath: /etc/ttmem/secret, readOnly: true}
            - {name: config, mountPath: /etc/ttmem/config, readOnly: true}
            - {name: users, mountPath: /etc/passwd, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            - {name: ledgers, mountPath: /dev/shm}
            - {name: socket, mountPath: /run/ttmem}
            - {name: history, mountPath: /var/lib/ttmem}
            - {name: pods, mountPath: /var/log/pods, readOnly: true}
      volumes:
        - {name: secret, secret: {secretName: ttmem, defaultMode: 256}}
        - name: config
          downwardAPI:
            items:
              - {path: ttmem.toml, fieldRef: {fieldPath: "metadata.annotations['ttmem/config']"}}
        - {name: users, hostPath: {path: /etc/passwd, type: File}} # To call the node's users by their names.
        - {name: scratch, emptyDir: {}}
        - {name: ledgers, hostPath: {path: /dev/shm}}
        - {name: socket, hostPath: {path: /run/ttmem, type: DirectoryOrCreate}}
        - {name: history, hostPath: {path: /var/lib/ttmem, type: DirectoryOrCreate}}
        - {name: pods, hostPath: {path: /var/log/pods}}
