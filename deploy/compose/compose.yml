# One server, whose sandboxes are containers beside it. docs/deploy.md has the steps.
name: errand

services:
  errand:
    image: errand
    build:
      context: ../..
      dockerfile: deploy/docker/server.Dockerfile
    restart: unless-stopped
    # The server saves each job's work before it stops.
    stop_grace_period: 150s
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - data:/var/lib/errand
      # Whoever can use this socket is root on the host. The sandboxes never see it.
      - /var/run/docker.sock:/var/run/docker.sock
    group_add:
      - ${DOCKER_GID:?set it to the group of the Docker socket, from stat -c %g /var/run/docker.sock}
    configs:
      - {source: errand.yml, target: /etc/errand/errand.yml}
    secrets: [app.pem, webhook-secret]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # Only ever built: docker compose build sandbox
  sandbox:
    image: errand-sandbox
    profiles: [images]
    build:
      context: ../docker
      dockerfile: sandbox.Dockerfile

configs:
  errand.yml: {file: ./errand.yml}

secrets:
  app.pem: {file: ./secrets/app.pem}
  webhook-secret: {file: ./secrets/webhook-secret}

volumes:
  data:
