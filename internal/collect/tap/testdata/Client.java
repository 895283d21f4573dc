import java.sql.*;

/** Prints what JDBC gets from the database at the URL in args[0]. */
public class Client {
    public static void main(String[] args) throws SQLException {
        try (Connection db = DriverManager.getConnection(args[0]); Statement plain = db.createStatement()) {
            plain.execute("CREATE TEMP TABLE t (id int PRIMARY KEY, name text)");
            db.setAutoCommit(false);
            try (PreparedStatement add = db.prepareStatement("INSERT INTO t VALUES (?, ?)")) {
                for (int id = 0; id < 10; id++) {
                    add.setInt(1, id);
                    add.setString(2, "name " + id);
                    add.addBatch();
                }
                add.executeBatch();
            }
            db.commit();
            try {
                plain.execute("INSERT INTO t VALUES (1)");
            } catch (SQLException e) {
                System.out.println(e.getSQLState());
                db.rollback();
            }
            plain.setFetchSize(3);
            try (ResultSet rows = plain.executeQuery("SELECT * FROM t ORDER BY id")) {
                while (rows.next()) {
                    System.out.println(rows.getInt(1) + " " + rows.getString(2));
                }
            }
            db.commit();
        }
    }
}
