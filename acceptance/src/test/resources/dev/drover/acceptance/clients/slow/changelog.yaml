databaseChangeLog:
  - changeSet:
      id: slow
      author: shop
      changes:
        - sqlFile: {path: V5__slow.sql, relativeToChangelogFile: true}
