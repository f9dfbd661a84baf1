package dev.drover.acceptance.commit;

/** The moments of a commit that the home shard decides, and whether one that stops there has happened. */
enum Step {
    BEFORE_PREPARE(1, "PREPARE TRANSACTION", false, false),
    AFTER_PREPARE(1, "PREPARE TRANSACTION", true, false),
    BEFORE_DECISION(0, "COMMIT\0", false, false),
    AFTER_DECISION(0, "COMMIT\0", true, true),
    BEFORE_FINISH(1, "COMMIT PREPARED", false, true),
    AFTER_FINISH(1, "COMMIT PREPARED", true, true);

    final int shardId;
    final String text;
    final boolean holdsAnswer;
    final boolean commits;

    Step(int shardId, String text, boolean holdsAnswer, boolean commits) {
        this.shardId = shardId;
        this.text = text;
        this.holdsAnswer = holdsAnswer;
        this.commits = commits;
    }
}
