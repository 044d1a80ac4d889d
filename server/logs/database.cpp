#include "server/logs/database.h"

#include <sqlite3.h>
#include "server/formats/failures.h"

namespace shell_execute::server {
namespace {

[[noreturn]] void FailWithSqlite(sqlite3* database) {
  Fail(500, std::string("the index of the audit logs has failed: ") + sqlite3_errmsg(database) +
                "; stop the server and remove server/index in the state folder, and it is built again");
}

}  // namespace

SqlStatement::SqlStatement(std::shared_ptr<sqlite3> database, const char* text)
    : database_(std::move(database)) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(database_.get(), text, -1, &prepared, nullptr) != SQLITE_OK)
    FailWithSqlite(database_.get());
  statement_.reset(prepared, sqlite3_finalize);
}

void SqlStatement::Reset() { sqlite3_reset(statement_.get()); }

void SqlStatement::Bind(int position, int64_t number) {
  sqlite3_bind_int64(statement_.get(), position, number);
}

void SqlStatement::Bind(int position, std::string_view text) {
  sqlite3_bind_text64(statement_.get(), position, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC,
                      SQLITE_UTF8);
}

bool SqlStatement::Step() {
  const int outcome = sqlite3_step(statement_.get());
  if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) FailWithSqlite(database_.get());
  return outcome == SQLITE_ROW;
}

int SqlStatement::Run() {
  Step();
  return sqlite3_changes(database_.get());
}

int64_t SqlStatement::Int(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view SqlStatement::Text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
  return {text, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

SqlDatabase::SqlDatabase(const std::string& path) {
  constexpr int kMillisecondsForLock = 10'000;
  sqlite3* opened = nullptr;
  const int outcome = sqlite3_open_v2(
      path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(opened, sqlite3_close_v2);
  if (outcome != SQLITE_OK) FailWithSqlite(opened);
  sqlite3_busy_timeout(opened, kMillisecondsForLock);
}

void SqlDatabase::Execute(const char* statements) {
  if (sqlite3_exec(database_.get(), statements, nullptr, nullptr, nullptr) != SQLITE_OK)
    FailWithSqlite(database_.get());
}

}  // namespace shell_execute::server
