FROM python:3.13-slim

RUN --mount=target=/source pip install --no-cache-dir /source \
    && useradd --system --create-home --home-dir /data cortex

USER cortex
ENV CORTEX_HOME=/data/home CORTEX_CACHE=/data/cache CORTEX_LISTEN=0.0.0.0:8742
VOLUME /data
EXPOSE 8742
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8742/health')"]
CMD ["cortex", "serve"]
