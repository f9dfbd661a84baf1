package dev.drover.acceptance.move;

import java.util.List;
import org.junit.jupiter.api.Test;

class MoveTest {
    @Test
    void first() throws Exception {
        try (Moves moves = new Moves()) {
            Traffic.createTables(moves.router());
            try (Traffic traffic = new Traffic(
                    moves, List.of(moves.cluster.router(0), moves.cluster.router(1)), moves.keyOn("accounts", "s2"))) {
                traffic.awaitRounds();
                long move = moves.start("accounts", Moves.OF_S2, "s3");
                moves.await(move, "rollback window");
                System.out.println(moves.show(move, "to_json(moves)"));
                traffic.awaitRounds();
                moves.rollBack(move);
                move = moves.start("accounts", Moves.OF_S2, "s1");
                moves.finish(move);
                System.out.println(moves.show(move, "to_json(moves)"));
            }
            moves.assertNothingIsLeft();
        }
    }
}
