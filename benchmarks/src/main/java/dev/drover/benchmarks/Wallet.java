package dev.drover.benchmarks;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

/** The row of the Java workloads. Its id is its shard key. */
@Entity
@Table(name = "wallets")
public class Wallet {
    @Id
    long id;

    long balance;
}
