package dev.drover.spring;

import dev.drover.junit.DroverTest;

@DroverTest(inProcess = true)
class InProcessPersistenceTest extends PersistenceTest {}
