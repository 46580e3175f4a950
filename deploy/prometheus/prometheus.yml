# Scrapes daemons that listen with a token and TLS. Put your own hosts in, or your service discovery.
rule_files: [rules.yml]
scrape_configs:
  - job_name: ttmem
    scrape_interval: 15s
    scheme: https
    authorization: {credentials_file: token}
    tls_config: {ca_file: tls.crt}
    static_configs:
      - targets: ["node7.example.com:8443"]
