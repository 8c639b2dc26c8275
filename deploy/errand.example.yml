# An operator's file for a server. `errand setup` writes one for you; to write it yourself, copy this one to
# /var/lib/errand/errand.yml. Relative paths start at its folder. `errand config check FILE` prints every setting.
data_dir: ./data
listen: 127.0.0.1:8080
public_url: https://errand.example.com
workers: 4

github:
  app_id: 1234
  private_key_file: app.pem
  webhook_secret_file: webhook-secret
  mode: webhook # or poll, with no public_url

model:
  provider: anthropic
  api_key_env: ANTHROPIC_API_KEY # set in /etc/errand/environment

log:
  format: json
  level: info

limits:
  day_usd: 100
  keep_work: 30d
  keep_logs: 90d
