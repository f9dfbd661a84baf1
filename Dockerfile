FROM maven:3.9-eclipse-temurin-21 AS build
WORKDIR /source
COPY . .
RUN mkdir /opt/drover && tar -xzf "$(scripts/package)" --strip-components=1 -C /opt/drover

# Adding a shard and taking a backup run PostgreSQL's own programs.
FROM postgres:18
COPY --from=build /opt/java/openjdk /opt/java/openjdk
COPY --from=build /opt/drover /opt/drover
ENV PATH=/opt/drover/bin:$PATH
USER postgres
EXPOSE 6432 7432
STOPSIGNAL SIGTERM
ENTRYPOINT ["drover"]
CMD ["--help"]
