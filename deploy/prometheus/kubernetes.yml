# Scrapes the pods of ../kubernetes/daemonset.yaml, from a Prometheus in the cluster that may list pods. It needs the
# token and tls.crt of their secret beside this file.
rule_files: [rules.yml]
scrape_configs:
  - job_name: ttmem
    scrape_interval: 15s
    scheme: https
    authorization: {credentials_file: token}
    # Pods are found by address, and share one certificate.
    tls_config: {ca_file: tls.crt, server_name: ttmem}
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: app.kubernetes.io/name=ttmem}]
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: ttmem;https
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
