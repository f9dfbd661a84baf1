dataSources:
  shard_0:
    dataSourceClassName: com.zaxxer.hikari.HikariDataSource
    jdbcUrl: "%1$s"
    username: "%4$s"
    password: "%5$s"
    maximumPoolSize: %3$d
  shard_1:
    dataSourceClassName: com.zaxxer.hikari.HikariDataSource
    jdbcUrl: "%2$s"
    username: "%4$s"
    password: "%5$s"
    maximumPoolSize: %3$d
rules:
  - !SHARDING
    tables:
      wallets:
        actualDataNodes: shard_${0..1}.wallets
        databaseStrategy:
          standard:
            shardingColumn: id
            shardingAlgorithmName: by_id
    shardingAlgorithms:
      by_id:
        type: INLINE
        props:
          algorithm-expression: shard_${id %% 2}
