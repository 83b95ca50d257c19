"""The jobs that users ask for, from tables to tables. The command is a thin layer over these."""
