"""`dbstar dbt fix`: build a copy of a project, find the first node at fault, and mend it or say why not."""
