#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace shell_execute::server {

// A prepared statement, which keeps its connection open. Failures are thrown.
class SqlStatement {
 public:
  SqlStatement(std::shared_ptr<sqlite3> database, const char* text);

  // Starts it again with these parameters. Texts must live until the last Step.
  template <typename... Values>
  SqlStatement& With(const Values&... values) {
    Reset();
    [[maybe_unused]] int position = 0;
    (Bind(++position, values), ...);
    return *this;
  }

  // False when there are no more rows.
  bool Step();
  // For a statement that gives no rows. Tells how many it has changed.
  int Run();

  [[nodiscard]] int64_t Int(int column) const;
  [[nodiscard]] std::string_view Text(int column) const;

 private:
  void Reset();
  void Bind(int position, int64_t number);
  void Bind(int position, std::string_view text);

  std::shared_ptr<sqlite3> database_;
  std::shared_ptr<sqlite3_stmt> statement_;
};

// A connection, for one thread at a time.
class SqlDatabase {
 public:
  explicit SqlDatabase(const std::string& path);

  void Execute(const char* statements);
  [[nodiscard]] SqlStatement Prepare(const char* text) const { return {database_, text}; }

 private:
  std::shared_ptr<sqlite3> database_;
};

}  // namespace shell_execute::server
