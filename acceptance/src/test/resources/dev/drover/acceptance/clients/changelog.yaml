databaseChangeLog:
  - changeSet:
      id: tables
      author: shop
      changes:
        - createTable:
            tableName: users
            columns:
              - column: {name: id, type: bigint, autoIncrement: true, constraints: {primaryKey: true}}
              - column: {name: tenant, type: bigint, constraints: {nullable: false}}
              - column: {name: email, type: varchar(40), constraints: {unique: true}}
              - column: {name: nick, type: text}
        - createTable:
            tableName: items
            columns:
              - column: {name: id, type: int, autoIncrement: true, constraints: {primaryKey: true}}
              - column: {name: tenant, type: bigint, constraints: {nullable: false}}
              - column: {name: user_id, type: bigint, constraints: {references: users(id), foreignKeyName: items_user}}
  - changeSet:
      id: distribute
      author: shop
      changes:
        - sql: |
            SELECT create_distributed_table('users', 'tenant', colocate_with => 'none');
            SELECT create_distributed_table('items', 'tenant', colocate_with => 'users');
            INSERT INTO users (tenant, email) SELECT n, n || '@example.com' FROM generate_series(0, 9) n;
            INSERT INTO items (tenant, user_id) SELECT tenant, id FROM users;
  - changeSet:
      id: load
      author: shop
      changes:
        - sql: |
            DROP TYPE IF EXISTS liquibase.feeling;
            CREATE TYPE feeling AS ENUM ('sad', 'glad');
            ALTER TABLE items ADD feeling feeling, ADD tags text[], ADD raw bytea;
        - loadData:
            tableName: items
            file: items.csv
            relativeToChangelogFile: true
            usePreparedStatements: true
            columns:
              - column: {name: tenant, type: numeric}
              - column: {name: feeling, type: other}
              - column: {name: tags, type: other}
              - column: {name: raw, type: other}
        - sql: DELETE FROM items WHERE tenant = 4
        - loadUpdateData:
            tableName: users
            file: users.csv
            relativeToChangelogFile: true
            primaryKey: tenant,email
            columns:
              - column: {name: tenant, type: numeric}
        - insert:
            tableName: items
            columns:
              - column: {name: tenant, valueNumeric: 7}
              - column: {name: raw, valueBlobFile: users.csv}
        - update:
            tableName: items
            columns:
              - column: {name: tags, valueComputed: "tags || feeling::text"}
            where: feeling >= :value
            whereParams:
              - param: {value: sad}
  - changeSet:
      id: change
      author: shop
      preConditions:
        - sqlCheck: {expectedResult: 13, sql: SELECT count(*) FROM items}
        - foreignKeyConstraintExists: {foreignKeyName: items_user, foreignKeyTableName: items}
      changes:
        - addColumn: {tableName: items, columns: [column: {name: price, type: int}]}
        - addNotNullConstraint: {tableName: items, columnName: price, defaultNullValue: "5"}
        - renameColumn: {tableName: users, oldColumnName: tenant, newColumnName: shop}
        - createIndex: {tableName: items, indexName: items_price, columns: [column: {name: price}]}
