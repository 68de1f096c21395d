FROM python:3.12.11-slim-bookworm

COPY pyproject.toml README.md LICENSE NOTICE /source/
COPY samehand /source/samehand
RUN pip install --no-cache-dir /source \
    && rm -r /source \
    && useradd --create-home --uid 1000 samehand \
    && install --directory --owner samehand /uploads

USER samehand
WORKDIR /home/samehand
# The installed package cannot be written to, so the compiled inner loops are kept here.
ENV NUMBA_CACHE_DIR=/home/samehand/compiled
# Compile them now, and not at every container's first start.
RUN python -c "from samehand.ingest.page_job import warm_up; warm_up()"

ENTRYPOINT ["samehand"]
CMD ["--help"]
