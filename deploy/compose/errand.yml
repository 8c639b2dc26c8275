# The operator's file, as the container sees it.
data_dir: /var/lib/errand/data
listen: 0.0.0.0:8080
# public_url: https://errand.example.com

github:
  app_id: 1234
  private_key_file: /run/secrets/app.pem
  webhook_secret_file: /run/secrets/webhook-secret
  mode: poll # or webhook, with public_url

model:
  api_key_credential: model-key # docker compose exec errand errand credentials add model-key

sandbox:
  backend: docker
  image: errand-sandbox
