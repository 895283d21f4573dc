import java.sql.*;

/** Sells through JDBC, as drivers_test.go describes. The argument is a URL. */
public class Shop {
    public static void main(String[] args) throws SQLException {
        try (Connection db = DriverManager.getConnection(args[0]);
                PreparedStatement restock = db.prepareStatement("UPDATE stock SET n = n + ? WHERE id = 1");
                PreparedStatement order = db.prepareStatement("INSERT INTO orders VALUES (?)");
                PreparedStatement tickets = db.prepareStatement("SELECT count(*) FROM tickets WHERE id > ?")) {
            db.setAutoCommit(false);
            for (int sale = 0; sale < 22; sale++) {
                int add = sale == 20 ? -100 : 1;
                try {
                    restock.setInt(1, add);
                    int updated = restock.executeUpdate();
                    order.setInt(1, add);
                    order.addBatch();
                    order.addBatch();
                    order.executeBatch();
                    tickets.setInt(1, add);
                    ResultSet rows = tickets.executeQuery();
                    rows.next();
                    String counts = updated + " " + rows.getLong(1);
                    db.commit();
                    System.out.println(counts);
                } catch (SQLException e) {
                    System.out.println(e.getSQLState());
                    db.rollback();
                }
            }
        }
    }
}
