package db.migration;

import dev.drover.spring.DroverTables;
import java.sql.SQLException;
import org.flywaydb.core.api.migration.BaseJavaMigration;
import org.flywaydb.core.api.migration.Context;

public class V2__drover_tables extends BaseJavaMigration {
    @Override
    public void migrate(Context context) throws SQLException {
        DroverTables.create(context.getConnection(), "customers");
    }
}
