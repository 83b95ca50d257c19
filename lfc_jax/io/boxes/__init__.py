"""Boxes on images: tables, the exports of tools that draw them, and COCO as an output."""
