FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY models models
COPY service service
RUN python -m venv /opt/segfill \
    && /opt/segfill/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
# LightGBM needs the OpenMP runtime.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 segfill
COPY --from=build /opt/segfill /opt/segfill
ENV PATH=/opt/segfill/bin:$PATH
USER segfill
WORKDIR /home/segfill
# Made here so that a volume mounted on either belongs to this user.
RUN mkdir .cache segfill-data && python -m segfill_models.text.fetch
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=30s \
    CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.getenv(\"SEGFILL_PORT\", 8000)}/health/ready')"]
CMD ["segfill", "serve", "--host", "0.0.0.0"]
