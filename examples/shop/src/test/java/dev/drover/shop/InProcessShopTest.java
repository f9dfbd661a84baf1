package dev.drover.shop;

import dev.drover.junit.DroverTest;

/** The same tests, with the router inside the shop. */
@DroverTest(inProcess = true)
class InProcessShopTest extends ShopTest {}
