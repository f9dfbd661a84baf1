# The URL and login come from SPRING_DATASOURCE_URL, _USERNAME and _PASSWORD.
drover:
  keyspace: customers

server:
  address: 127.0.0.1

spring:
  jpa.hibernate.ddl-auto: validate
  mvc.problemdetails.enabled: true

management:
  endpoint.health.show-details: always
  endpoints.web.exposure.include: health, metrics
