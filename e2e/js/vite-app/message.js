export const message = "Before the edit";
