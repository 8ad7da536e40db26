from dbstar.sql.step_text import used_steps

__all__ = ["used_steps"]
