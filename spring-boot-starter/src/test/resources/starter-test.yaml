drover:
  keyspace: accounts
  outbox:
    poll-interval: 50ms
    retry-delay: 10ms
    max-retry-delay: 50ms
spring:
  main.web-application-type: none
  main.banner-mode: "off"
  flyway:
    locations: classpath:dev/drover/spring/migration
    # As on one PostgreSQL, CREATE INDEX CONCURRENTLY would wait for the transaction that holds the lock.
    postgresql.transactional-lock: false
  jpa:
    hibernate.ddl-auto: validate
    properties.hibernate:
      jdbc.batch_size: 20
      order_inserts: true
logging.level:
  root: warn
  dev.drover.spring.outbox: error
