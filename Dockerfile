FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/teamrecall
ENV PATH=/opt/teamrecall/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY constraints.txt .
# PyTorch's own index has the CPU build; the default one would add gigabytes of CUDA.
RUN pip install --constraint constraints.txt --no-deps --index-url https://download.pytorch.org/whl/cpu torch
COPY . .
RUN pip install --constraint constraints.txt ".[postgresql]"

FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends git openssh-client && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 teamrecall \
    && install -d -o teamrecall -g teamrecall /srv/memories /srv/data /srv/models
COPY --from=build /opt/teamrecall /opt/teamrecall
ENV PATH=/opt/teamrecall/bin:$PATH \
    TEAMRECALL_HOST=0.0.0.0 \
    TEAMRECALL_MEMORIES_DIR=/srv/memories \
    TEAMRECALL_DATA_DIR=/srv/data \
    TEAMRECALL_CACHE_DIR=/srv/models \
    HF_HOME=/srv/models/downloads
USER teamrecall
WORKDIR /srv
EXPOSE 8000
HEALTHCHECK --start-period=5m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
CMD ["teamrecall-server", "serve"]
