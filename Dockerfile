FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1 RACKCONSOLE_DATA_DIR=/data
RUN --mount=target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt '/source[kubernetes]' \
    && useradd --create-home --uid 10001 rackconsole \
    && install --directory --owner rackconsole --mode 700 /data

# By number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /home/rackconsole
VOLUME /data
EXPOSE 8000
CMD ["gunicorn", "--config=python:rackconsole.gunicorn", "--bind=0.0.0.0:8000"]
