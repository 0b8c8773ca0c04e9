# A whole configuration for a Prometheus that watches ibcollect's service on this host.
global:
  scrape_interval: 30s
  scrape_timeout: 25s
  evaluation_interval: 30s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: ibcollect
    static_configs:
      - targets: ["127.0.0.1:9315"]
