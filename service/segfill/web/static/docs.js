// Swagger UI would otherwise send the document to an online validator.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#documentation", validatorUrl: null, deepLinking: true });
