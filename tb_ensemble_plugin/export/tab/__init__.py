"""The JSON that the tab and the report draw from. `frontend/src/api/types.ts` describes it."""
