# Build it from the root of the repository.
FROM python:3.13-slim
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap git && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md LICENSE symbiote-gateway.service /src/
COPY symbiote /src/symbiote
COPY web /src/web
COPY docs /src/docs
RUN pip install --no-cache-dir -c /src/constraints.txt "/src[postgres]"
RUN useradd --create-home symbiote
USER symbiote
COPY examples/compose/symbiote.json /etc/symbiote.json
CMD ["symbiote", "start", "--standby", "--config", "/etc/symbiote.json"]
